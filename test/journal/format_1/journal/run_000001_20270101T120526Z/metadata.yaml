{
 "rosbag2_bagfile_information": {
  "version": 5,
  "storage_identifier": "mcap",
  "starting_time": {
   "nanoseconds_since_epoch": 1798805126822272816
  },
  "duration": {
   "nanoseconds": 800000006
  },
  "message_count": 50,
  "topics_with_message_count": [
   {
    "topic_metadata": {
     "name": "/decision_gate/journal",
     "type": "decision_gate/msg/JournalRecord",
     "serialization_format": "cdr",
     "offered_qos_profiles": ""
    },
    "message_count": 50
   }
  ],
  "compression_format": "",
  "compression_mode": "",
  "relative_file_paths": [
   "part_000000.mcap",
   "part_000001.mcap"
  ],
  "files": [
   {
    "path": "part_000000.mcap",
    "starting_time": {
     "nanoseconds_since_epoch": 1798805126822272816
    },
    "duration": {
     "nanoseconds": 600000003
    },
    "message_count": 37
   },
   {
    "path": "part_000001.mcap",
    "starting_time": {
     "nanoseconds_since_epoch": 1798805127422272820
    },
    "duration": {
     "nanoseconds": 200000002
    },
    "message_count": 13
   }
  ],
  "custom_data": {
   "decision_gate_journal": "1"
  }
 }
}

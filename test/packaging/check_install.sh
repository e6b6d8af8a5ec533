#!/usr/bin/env bash
# Installs a copy of the working tree by each named route, and runs the result from outside it.
# Routes: wheel, git, own_ros, colcon (default: all). INSTALLER=uv is faster than the default, pip.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
source_tree=$work/source
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=38 ROS_HOME=$work/ros_home
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER

new_venv() {
  "$root/.venv/bin/python" -m venv "$work/$1"
  export PATH=$work/$1/bin:$PATH VIRTUAL_ENV=$work/$1
}

install() {
  if [ "${INSTALLER:-pip}" = uv ]; then
    "$root/.venv/bin/uv" pip install --quiet "$@"
  else
    python -m pip install --quiet "$@"
  fi
}

probe() { timeout --kill-after 10 240 python "$root/test/packaging/probe.py" "$source_tree" "$1"; }

# Stands in for /opt/ros/jazzy: the Jazzy wheels in a prefix of their own, reached only through the
# variables that setup.bash would set.
source_own_ros() {
  local ros=$work/ros
  if [ ! -d "$ros" ]; then
    (
      new_venv ros
      install -r "$source_tree/requirements/jazzy.txt" -r "$source_tree/requirements/build.txt"
      cd "$source_tree/tools"
      python -Bc 'from interfaces import *; build(TF2_MSGS, wheels_prefix(), wheels_prefix())'
      python -m pip uninstall --quiet --yes numpy pip setuptools
    )
  fi
  LD_LIBRARY_PATH=$("$ros/bin/python" -c 'import os; print(os.environ["LD_LIBRARY_PATH"])')
  PYTHONPATH=$(echo "$ros"/lib/python3*/site-packages)
  export ROS_DISTRO=jazzy AMENT_PREFIX_PATH=$ros CMAKE_PREFIX_PATH=$ros LD_LIBRARY_PATH PYTHONPATH
}

route_wheel() {
  "$root/.venv/bin/python" -m build --installer "${INSTALLER:-pip}" --outdir dist "$source_tree" >build.log 2>&1 ||
    { cat build.log; exit 1; }
  new_venv wheel
  install dist/*.whl
  probe "$VIRTUAL_ENV"
}

route_git() {
  new_venv git
  install "git+file://$source_tree"
  probe "$VIRTUAL_ENV"
}

route_own_ros() {
  source_own_ros
  new_venv own_ros
  install "git+file://$source_tree" 'numpy<2'
  if compgen -G "$VIRTUAL_ENV/lib/python3*/site-packages/ros_*"; then
    echo "ROS wheels were installed beside the machine's own ROS" >&2
    exit 1
  fi
  probe "$VIRTUAL_ENV"
}

route_colcon() {
  source_own_ros
  new_venv colcon
  install -r "$source_tree/requirements/runtime.txt" 'numpy<2' colcon-ros colcon-bash colcon-recursive-crawl
  colcon build --base-paths "$source_tree"
  set +u
  source install/setup.bash
  set -u
  probe "$work/install/decision_gate"
  # What `ros2 run decision_gate decision-gate` executes.
  install/decision_gate/lib/decision_gate/decision-gate --help >/dev/null
}

mkdir "$source_tree"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$source_tree" -x
cd "$source_tree"
git init --quiet
git add --all
git -c user.name=check -c user.email=check@example.invalid commit --quiet --message "Snapshot"
cd "$work"

[ $# -gt 0 ] || set -- wheel git own_ros colcon
for route; do
  start=$SECONDS
  ("route_$route")
  echo "$route: installed and started in $((SECONDS - start)) s"
done

"""The manual keeps up with the code."""

import re
from pathlib import Path

import pytest

from decision_core.policy.reference import reference

ROOT = Path(__file__).parents[2]


def test_the_policy_reference_is_what_make_docs_writes():
    assert (ROOT / "docs/policy.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

import re

import pytest

from rlnli.models import NETWORKS
from rlnli.models.config import config_schema
from rlnli.settings import describe_keys
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("data_cards/*.md")]


@pytest.mark.parametrize("model", NETWORKS)
def test_every_setting_is_in_the_manual(model):
    manual = (ROOT / "docs/training.md").read_text() + (ROOT / "docs/models.md").read_text()
    keys = describe_keys(config_schema(model))
    assert [key for key, _ in keys if not re.search(rf"`{key}[`=]", manual)] == []


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_each_link_to_a_section_finds_its_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings}

    links = [
        (page.parent / file if file else page, section)
        for page in PAGES
        for file, section in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text())
    ]
    assert links and [link for link in links if link[1] not in anchors(link[0])] == []

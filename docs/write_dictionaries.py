"""Write each method's dictionary into its page, between the two marks that stand there."""

import re
from pathlib import Path

from retinaflow.framework.dictionary import dictionary_of

BETWEEN_MARKS = re.compile(r"(?<=<!-- dictionary -->\n).*?(?=<!-- /dictionary -->)", re.DOTALL)


def renewed(page: Path) -> str:
    table = dictionary_of(page.stem).markdown()
    return BETWEEN_MARKS.sub(lambda _: f"\n{table}\n", page.read_text("utf-8"))


if __name__ == "__main__":
    for page in Path(__file__).with_name("methods").glob("*.md"):
        page.write_text(renewed(page), "utf-8")

"""Rewrites the generated tables of `docs/lenses.md`: `python -m tests.lenses.manual`."""

import re

from acr_sdk.present.presenter import Presenter
from acr_warehouse.lenses.coverage import RULES
from acr_warehouse.lenses.query import COMMON_PARAMETERS
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.lenses.views import VIEWS
from tests.support.environment import ROOT

PAGE = ROOT / "docs" / "lenses.md"
TABLES = {
    "lenses": [
        ("Lens", "Answers", "Default scope", "In `acr report`", "Reads"),
        *(
            (
                f"`{name}`",
                lens.description,
                f"`{lens.default_scope}`",
                f"`{Presenter(name).scope}`",
                ", ".join(f"`{table}`" for table in VIEWS[lens.table].after),
            )
            for name, lens in LENSES.items()
        ),
    ],
    "parameters": [
        ("Parameter", "Lens", "Meaning"),
        *((f"`{name}`", "all", text) for name, text in COMMON_PARAMETERS.items()),
        *(
            (f"`{name}`", f"`{lens.name}`", text)
            for lens in LENSES.values()
            for name, text in lens.parameters.items()
        ),
    ],
    "coverage": [
        ("Signal", "Is a gap when", "Would unlock"),
        *((f"`{rule.signal}`", rule.rule, rule.unlocks) for rule in RULES),
    ],
}


def regenerated(page):
    def table(match):
        head, *rows = (f"| {' | '.join(row)} |\n" for row in TABLES[match[2]])
        return "".join([match[1], head, "|---" * len(TABLES[match[2]][0]), "|\n", *rows])

    return re.sub(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)", table, page, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(regenerated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")

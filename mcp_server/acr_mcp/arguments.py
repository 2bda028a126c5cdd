"""The types of arguments that several tools take."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from acr_sdk.contracts import vocabulary
from acr_sdk.contracts.targets import normalize_target

if TYPE_CHECKING:
    Scope = str
    Category = str
    Outcome = str
    AnomalyCategory = str
    Provider = str
else:
    Scope = Literal[vocabulary.SCOPES]
    Category = Literal[vocabulary.CATEGORIES]
    Outcome = Literal[vocabulary.OUTCOMES]
    AnomalyCategory = Literal[vocabulary.ANOMALY_CATEGORIES]
    Provider = Literal[vocabulary.PROVIDERS]


def one_word(longest: int) -> AfterValidator:
    """Keeps sentences, paths and URLs out of a field that is stored."""

    def check(text: str) -> str:
        if not re.fullmatch(rf"[\w.:-]{{1,{longest}}}", text):
            raise ValueError(f"give one word of up to {longest} letters, digits or . _ : - and never content")
        return text

    return AfterValidator(check)


Target = Annotated[str, AfterValidator(normalize_target)]
Text = Annotated[str, Field(max_length=256)]
Source = Annotated[Text | None, Field(description="Only calls seen by this source, such as hook or agent.")]
Cursor = Annotated[Text | None, Field(description="The next_cursor of the page before.")]
Moment = Annotated[Text | None, Field(description="A date, an ISO time, or 7d or 2h ago.")]
Session = Annotated[Text | None, Field(description="One session's id, or its start.")]
Sort = Annotated[Text | None, Field(description="A column, such as calls or calls:asc.")]
Limit = Annotated[int, Field(ge=1, le=50)]
Count = Annotated[int, Field(ge=0, le=10**9)]

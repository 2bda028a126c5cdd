"""How an import's result reads."""

from acr_hook.shipping.importer import ImportResult
from acr_sdk.contracts.formatting import counted


def describe_import(result: ImportResult) -> str:
    if not result.files:
        return "No transcripts were found."
    calls, files = counted(result.calls, "tool call"), counted(result.files, "transcript")
    text = f"Read {calls} from {files}; {result.new_calls:,} new."
    if result.skipped_lines:
        text += f" Skipped {counted(result.skipped_lines, 'broken line')}."
    return text

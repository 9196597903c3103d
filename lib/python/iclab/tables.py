"""A pipeline's rows as a DataFrame."""

import contextlib
import json
from typing import Unpack

import pandas as pd

from iclab.errors import PipelineError
from iclab.outputs import read
from iclab.pipeline import Options
from iclab.records import RecordError


def rows(pipeline: str, **options: Unpack[Options]) -> pd.DataFrame:
    """Runs a bash pipeline, and gives its rows with dotted columns such as `model.width`.

    rows("gen-task linear-regression | eval-risk --baseline ols")
    """
    found = []
    try:
        with contextlib.closing(read(pipeline, **options)) as records:
            for record in records:
                if record.tensors:
                    raise RecordError(
                        f"the pipeline writes arrays ({record.fields.get('kind')}), not rows; "
                        "use iclab.prompts or iclab.read, or end it with -o FILE"
                    )
                found.append(record.fields)
    except PipelineError as error:
        error.stdout = "".join(json.dumps(row) + "\n" for row in found).encode()
        raise
    return pd.json_normalize(found)

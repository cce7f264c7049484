# Any Snakemake can start the workflow. One from outside .venv-<architecture>, or in another folder,
# hands its command line to ./run, which sets that environment up and goes on in it.

import importlib.util
import os
import sys
from pathlib import Path

installed = map(importlib.util.find_spec, ("spmm_study", "spmm_cy"))
elsewhere = not Path("workflow/envs/launch.py").exists() and "SPMM_CY_LAUNCHED" not in os.environ
if elsewhere or not (Path(sys.prefix).name.startswith(".venv-") and all(installed)):
    # Its own Python will do for making the environment, if the PATH has no other.
    os.environ.update(
        PATH=os.pathsep.join([os.getenv("PATH", ""), str(Path(sys.executable).parent)])
    )
    os.execvp("sh", ["sh", str(Path(workflow.basedir, "run")), *sys.argv[1:]])

import os

import numpy as np
import pytest

import spmm_cy
from spmm_cy.core import _core

ISAS = [spmm_cy.info()["isa"]] if os.environ.get("SPMM_CY_ISA") else spmm_cy.info()["isas"]


@pytest.fixture(params=ISAS)
def isa(request):
    before = _core.current_isa()
    _core.use_isa(request.param)
    yield
    _core.use_isa(before)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param

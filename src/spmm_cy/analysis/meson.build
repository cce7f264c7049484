py.extension_module('_reuse', '_reuse.pyx', install: true, subdir: 'spmm_cy/analysis')

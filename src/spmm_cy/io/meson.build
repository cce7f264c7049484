py.extension_module(
  '_scanner',
  ['_scanner.pyx', 'scanner/scanner.c'],
  install: true,
  subdir: 'spmm_cy/io',
)

py.extension_module('_rows', '_rows.pyx', install: true, subdir: 'spmm_cy/io')

project(
  'spmm_cy',
  'c',
  'cython',
  meson_version: '>=1.2',
  default_options: ['buildtype=release'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

subdir('src/spmm_cy/core')
subdir('src/spmm_cy/formats')
subdir('src/spmm_cy/kernels')
foreach name : ['_clusters', '_reuse']
  py.extension_module(
    name,
    f'src/spmm_cy/analysis/@name@.pyx',
    include_directories: core_headers,
    install: true,
    subdir: 'spmm_cy/analysis',
  )
endforeach
py.extension_module(
  '_scanner',
  ['src/spmm_cy/io/_scanner.pyx', 'src/spmm_cy/io/scanner/scanner.c'],
  include_directories: 'src/spmm_cy/io',
  install: true,
  subdir: 'spmm_cy/io',
)

# The Python modules and their types. Only the sdist needs the other sources.
list_other_sources = '''
import os, pathlib
root = pathlib.Path(os.environ["MESON_SOURCE_ROOT"], "src/spmm_cy")
suffixes = ".build", ".c", ".h", ".pxd", ".pxi", ".pyx"
print(*(file.relative_to(root) for file in root.rglob("*") if file.suffix in suffixes))
'''
install_subdir(
  'src/spmm_cy',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: run_command(py, '-c', list_other_sources, check: true).stdout().split(),
)

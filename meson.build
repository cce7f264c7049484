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
subdir('src/spmm_cy/kernels')
subdir('src/spmm_cy/analysis')
subdir('src/spmm_cy/io')

# The Python modules. C sources and headers stay behind: only the sdist needs them.
install_subdir(
  'src/spmm_cy',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: [
    'kernels/isa',
    'kernels/papers',
    'kernels/probes',
    'core/simd',
    'io/scanner',
  ],
)

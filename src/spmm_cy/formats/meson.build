# A format with a kernel of its own is a folder NAME with _NAME.pyx. Its *kernel.c are compiled for
# each instruction set and variant, and its other C files once. The registry is an argument so that
# an edit to it makes Meson look again.
find_sources = 'import glob; print(*sorted(glob.glob("*/*.c") + glob.glob("*/_*.pyx")))'
found = run_command(
  py,
  '-c',
  'import os, sys; os.chdir(os.path.dirname(sys.argv[1])); ' + find_sources,
  files('__init__.py'),
  check: true,
).stdout().split()

foreach binding : found
  if not binding.endswith('.pyx')
    continue
  endif
  format = binding.split('/')[0]
  kernel_sources = []
  other_sources = []
  foreach source : found
    if source.startswith(format + '/') and source.endswith('kernel.c')
      kernel_sources += source
    elif source.startswith(format + '/')
      other_sources += source
    endif
  endforeach

  kernels = []
  foreach name, args : compilations
    kernels += static_library(
      f'@format@_@name@',
      kernel_sources,
      c_args: args,
      include_directories: core_headers,
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
  py.extension_module(
    '_' + format,
    other_sources,
    include_directories: [core_headers, include_directories(format)],
    link_with: kernels,
    install: true,
    subdir: 'spmm_cy/formats' / format,
  )
endforeach

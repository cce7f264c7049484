# A format with a kernel of its own is a folder NAME with _NAME.pyx. Its *kernel.c are compiled for
# each instruction set and variant, and its other C files once. The registry is an argument so that
# an edit to it makes Meson look again.
glob = 'import glob, sys; print(*sorted(glob.glob(sys.argv[1], root_dir=sys.argv[2])))'
here = [meson.current_source_dir(), files('__init__.py')]
foreach binding : run_command(py, '-c', glob, '*/_*.pyx', here, check: true).stdout().split()
  format = binding.split('/')[0]
  sources = {'kernel': [], 'other': [binding]}
  foreach source : run_command(py, '-c', glob, format / '*.c', here, check: true).stdout().split()
    kind = source.endswith('kernel.c') ? 'kernel' : 'other'
    sources += {kind: sources[kind] + source}
  endforeach

  takes_halves = import('fs').read(format / '__init__.py').contains('takes_halves = True')
  kernels = []
  foreach name, compilation : compilations
    if compilation.get('formats', false) and (takes_halves or not compilation['X'].endswith('16'))
      settings = in_core + {'c_args': compilation['args']}
      kernels += static_library(f'@format@_@name@', sources['kernel'], kwargs: settings)
    endif
  endforeach
  py.extension_module(
    '_' + format,
    sources['other'],
    include_directories: [core_headers, include_directories(format)],
    link_whole: kernels,
    install: true,
    subdir: 'spmm_cy/formats' / format,
  )
endforeach

openmp = dependency('openmp', language: 'c', required: false)
if not openmp.found()
  error(
    'The C compiler has no OpenMP. Install its runtime (libgomp for GCC, libomp for clang),',
    'or set CC to a compiler that has one.',
  )
endif

# Skylake keeps a jump that touches a 32-byte boundary out of its cache of decoded instructions.
padding = cc.get_supported_arguments('-Wa,-mbranches-within-32B-boundaries')

# The same files, once for each instruction set and precision.
kernels = ['rows.c', 'scatter.c', 'slices.c', 'gathers.c', 'sweeps.c', 'pack.c']
compilations = []
foreach isa, flags : isas
  foreach precision, precision_flags : {'f32': [], 'f64': ['-DSPMM_FLOAT64']}
    foreach index, sources : {'32': kernels, '64': ['rows.c', 'scatter.c']}
      compilations += static_library(
        '_'.join('tuned', isa, precision, 'i' + index),
        sources,
        c_args: flags + padding + precision_flags + ['-DSPMM_ISA_' + isa, '-DSPMM_INDEX' + index],
        include_directories: kernel_headers,
        gnu_symbol_visibility: 'hidden',
      )
    endforeach
  endforeach
endforeach

# For info(): a line of `isa:flags` for each instruction set.
common = get_option('optimization') == 'plain' ? [] : ['-O' + get_option('optimization')]
common += get_option('c_args') + ['-fopenmp'] + padding
lines = []
foreach isa, flags : isas
  lines += isa + ':' + ' '.join(common + flags).replace('\\', '\\\\')
endforeach
recorded = configuration_data()
recorded.set_quoted('FLAGS', '\\n'.join(lines))
configure_file(output: 'flags.h', configuration: recorded)

py.extension_module(
  '_tuned',
  ['_tuned.pyx', 'openmp_team.c', 'places.c', 'pool.c', 'slicing.c'],
  c_args: has_isas,
  include_directories: kernel_headers,
  dependencies: [openmp, dependency('threads'), cc.find_library('m')],
  link_with: compilations,
  install: true,
  subdir: 'spmm_cy/kernels',
)

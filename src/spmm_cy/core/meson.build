# Each instruction set that this compiler can build, with its flags. Only the files that use the
# vector vocabulary get them: all else is built for the baseline CPU.
isas = {'scalar': []}
if host_machine.cpu_family() == 'x86_64'
  isas += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mfma'],
  }
elif host_machine.cpu_family() == 'aarch64'
  isas += {'neon': []}
  sve_flags = ['-march=armv8.2-a+sve']
  if host_machine.system() == 'linux' and cc.check_header('arm_sve.h', args: sve_flags)
    isas += {'sve': sve_flags}
  else
    warning(
      'This compiler has no arm_sve.h, so the SVE kernels are LEFT OUT and NEON will run.',
      'For SVE, set CC to GCC 10 or later, or to clang, and install again.',
    )
  endif
endif

# For the files that choose among them: see simd/detect.h.
has_isas = []
foreach isa, flags : isas
  has_isas += '-DSPMM_HAS_' + isa
endforeach

core_headers = include_directories('.')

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
        include_directories: core_headers,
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
  '_core',
  ['_core.pyx', 'openmp_team.c', 'places.c', 'pool.c', 'slicing.c'],
  c_args: has_isas,
  include_directories: core_headers,
  dependencies: [openmp, dependency('threads'), cc.find_library('m')],
  link_with: compilations,
  install: true,
  subdir: 'spmm_cy/core',
)

# Each instruction set that this compiler can build, slowest first, with its flags. Only the files
# that use the SIMD layer get them: all else is built for the baseline CPU.
isas = {'scalar': []}
if host_machine.cpu_family() == 'x86_64'
  isas += {
    'avx2': ['-mavx2', '-mfma', '-mf16c'],
    'avx512': ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw', '-mfma'],
  }
elif host_machine.cpu_family() == 'aarch64'
  isas += {'neon': []}
  sve_flags = ['-march=armv8.2-a+sve']
  if cc.check_header('arm_sve.h', args: sve_flags)
    isas += {'sve': sve_flags}
  else
    warning(
      'This compiler has no arm_sve.h, so the SVE kernels are LEFT OUT and NEON will run.',
      'For SVE, set CC to GCC 10 or later, or to clang, and install again.',
    )
  endif
endif

# Each variant of the kernels: the types that A, X and Y are stored in (types.h), the accumulator's
# type, the reduction (kernels/reductions/), and the files of kernels/ that are compiled for it.
# Those with `formats` are compiled for the formats' kernels too.
variants = {}
foreach bits, complex : {'32': 'complex64', '64': 'complex128'}
  real = 'float' + bits
  sum = {'A': real, 'X': real, 'Y': real, 'acc': real, 'reduction': 'sum'}
  variants += {
    'f' + bits: sum + {'kernels': ['csr', 'scatter', 'sddmm', 'spmv', 'pack'], 'formats': true},
    'c' + bits: sum + {'kernels': ['csr', 'scatter'], 'A': complex},
    'max' + bits: sum + {'kernels': ['csr', 'sddmm'], 'reduction': 'max'},
  }
endforeach
foreach name, half : {'f16': 'float16', 'bf16': 'bfloat16'}
  variants += {f'@name@_f32': variants['f32'] + {'kernels': ['csr', 'pack'], 'X': half}}
  variants += {name: variants['f32'] + {'kernels': ['csr'], 'X': half, 'Y': half}}
endforeach

openmp = dependency('openmp', language: 'c', required: false)
if not openmp.found()
  error(
    'The C compiler has no OpenMP. Install its runtime (libgomp for GCC, libomp for clang),',
    'or set CC to a compiler that has one.',
  )
endif

# Skylake keeps a jump that touches a 32-byte boundary out of its cache of decoded instructions.
padding = cc.get_supported_arguments('-Wa,-mbranches-within-32B-boundaries')
common_flags = get_option('optimization') == 'plain' ? [] : ['-O' + get_option('optimization')]
common_flags += get_option('c_args') + ['-fopenmp'] + padding

# A kernel is compiled once for each entry of `compilations`, and built.h lists them for C.
compilations = {}
each_isa = ''
each_compilation = ''
recorded_flags = ''
foreach isa, flags : isas
  each_isa += f' f(@isa@)'
  recorded_flags += isa + ':' + ' '.join(common_flags + flags).replace('\\', '\\\\') + '\\n'
  foreach name, variant : variants
    args = flags + padding + ['-DSPMM_ISA_' + isa, '-DSPMM_VARIANT=' + name]
    args += ['-DSPMM_A=' + variant['A'], '-DSPMM_X=' + variant['X'], '-DSPMM_Y=' + variant['Y']]
    args += ['-DSPMM_' + variant['acc'].to_upper()]
    args += ['-DSPMM_REDUCTION=<kernels/reductions/' + variant['reduction'] + '.h>']
    args += variant['A'].startswith('complex') ? ['-DSPMM_COMPLEX'] : []
    compilations += {f'@name@_@isa@': variant + {'args': args}}
    each_compilation += f' f(@name@_@isa@, __VA_ARGS__)'
  endforeach
endforeach
stored_types = []
foreach name, variant : variants
  stored_types += ', '.join(variant['A'], variant['X'], variant['Y'], variant['reduction'])
endforeach
built = configuration_data({'FOR_EACH_ISA(f)': each_isa, 'VARIANT_COUNT': stored_types.length()})
built.set_quoted('FLAGS', recorded_flags)
built.set('FOR_EACH_VARIANT(f)', 'f(' + ') f('.join(stored_types) + ')')
built.set('FOR_EACH_COMPILATION(f, ...)', each_compilation)
configure_file(output: 'built.h', configuration: built)

core_headers = include_directories('.')
in_core = {'include_directories': core_headers, 'gnu_symbol_visibility': 'hidden'}
kernels = []
foreach name, compilation : compilations
  # A 16-bit X is rare with 64-bit indices, and slow to compile.
  foreach bits : compilation['X'].endswith('16') ? ['32'] : ['32', '64']
    sources = []
    foreach kernel : compilation['kernels']
      sources += kernel == 'pack' and bits == '64' ? [] : f'kernels/@kernel@.c'
    endforeach
    c_args = compilation['args'] + ['-DSPMM_INDEX' + bits]
    kernels += static_library(f'core_@name@_i@bits@', sources, c_args: c_args, kwargs: in_core)
  endforeach
endforeach

py.extension_module(
  '_core',
  ['_core.pyx', 'threads/openmp_team.c', 'threads/places.c', 'threads/pool.c'],
  dependencies: [openmp, dependency('threads'), dependency('dl'), cc.find_library('m')],
  link_whole: kernels,
  install: true,
  subdir: 'spmm_cy/core',
)

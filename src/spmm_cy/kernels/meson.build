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

# For the files that choose among them: see isa/detect.h.
has_isas = []
foreach isa, flags : isas
  has_isas += '-DSPMM_HAS_' + isa
endforeach

kernel_headers = include_directories('.')

subdir('papers')
subdir('tuned')

# The papers' kernels and the probes, in the module that runs them. The registry names the sources.
compiled = {'once': files('probes/latency.c'), 'each_isa': files('probes/probes.c')}
foreach line : run_command(py, files('registry.py'), check: true).stdout().strip().split('\n')
  name_and_kind = line.split()
  kind = name_and_kind[1]
  compiled += {kind: compiled[kind] + files('papers' / name_and_kind[0] + '.c')}
endforeach

baselines_by_isa = []
foreach isa, flags : isas
  baselines_by_isa += static_library(
    'baselines_' + isa,
    compiled['each_isa'],
    c_args: flags + ['-DSPMM_ISA_' + isa],
  )
endforeach

py.extension_module(
  '_baselines',
  [files('_baselines.pyx'), compiled['once']],
  link_whole: baselines_by_isa,
  dependencies: dependency('openmp', language: 'c'),
  install: true,
  subdir: 'spmm_cy/kernels',
)

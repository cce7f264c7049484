from spmm_study.jobs import logs
from spmm_study.jobs.simulation_job import write_simulation

with logs.job(snakemake.log[0]):
    write_simulation(snakemake.input.records, snakemake.params.widths, snakemake.output[0])

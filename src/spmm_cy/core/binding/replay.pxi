# What the driver and the pool would do on a machine with other NUMA domains. Nothing runs.

cdef Domains domains_with(threads_by_domain) except *:
    cdef Domains domains = one_domain(0)
    if not 0 < len(threads_by_domain) <= MAX_DOMAINS or min(threads_by_domain) < 1:
        raise ValueError(f"There must be 1 to {MAX_DOMAINS} domains, each with a thread.")
    domains.count = len(threads_by_domain)
    for domain, threads in enumerate(threads_by_domain):
        domains.first[domain + 1] = domains.first[domain] + threads
    return domains


def victims(threads_by_domain, int me):
    """Lists the threads whose tasks `me` takes, in that order."""
    cdef Domains domains = domains_with(threads_by_domain)
    order = []
    while (owner := victim(&domains, me, len(order), True)) >= 0:
        order.append(owner)
    return order


def loops_of(Storage storage, Schedule schedule, int64_t n, threads_by_domain):
    """Lists the parallel loops that multiply, each as its tasks: (panel, first unit, end)."""
    cdef Job job
    cdef int64_t task, row_bytes = n * number_types[variants[storage.variant].x].size
    cdef Tile tile
    job.kernel, job.domains = storage.kernel, domains_with(threads_by_domain)
    job.dense.n, job.panel, job.packing = n, min(schedule.panel, n), schedule.packing
    divide(&job, product_work(storage.rows, storage.nnz, row_bytes), sum(threads_by_domain))
    loops = []
    for job.first_panel in range(0, (n + job.panel - 1) // job.panel, job.panels):
        loops.append([])
        for task in range(job.panels * job.parts):
            tile = tile_of(&job, task)
            loops[-1].append((tile.panel, tile.units.begin, tile.units.end))
    return loops

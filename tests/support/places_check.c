/* Where threads go on four domains of twelve CPUs, which are numbered in turn. */
#include "places.c"

#include <assert.h>
#include <stdio.h>

static cpu_set_t mask;

int __wrap_sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) { return *set = mask, 0; }
int __wrap_sched_setaffinity(pid_t pid, size_t size, cpu_set_t *set) { return mask = *set, 0; }

int main(void) {
    int32_t domain_of_cpu[48];
    for (int cpu = 0; cpu < 48; cpu++) domain_of_cpu[cpu] = cpu % 4, CPU_SET(cpu, &mask);
    assert(assign_domains(domain_of_cpu, 48, true) == 4);
    for (int threads = 24; threads <= 48; threads += 4)
        for (int d = 0; d <= 4; d++) assert(domains_of(threads).first[d] == d * threads / 4);

    pin_as(20, 36);
    assert(CPU_COUNT(&mask) == 12 && CPU_ISSET(2, &mask));
    pin_as(5, 12);
    assert(CPU_COUNT(&mask) == 48 && domains_of(12).count == 1);

    /* OpenMP's own places, one in each domain in turn. A team of eight takes the first eight. */
    pinned = true, binding = omp_proc_bind_close;
    memset(places, 0, 48 * sizeof *places);
    for (int cpu = 0; cpu < 48; cpu++) CPU_SET(cpu, &places[cpu].cpus);
    assign_domains(domain_of_cpu, 48, true);
    assert(domains_of(8).count == 4 && domains_of(8).first[1] == 2);
    pin_as(3, 8);
    assert(CPU_COUNT(&mask) == 1 && CPU_ISSET(5, &mask));
    puts("placed as expected");
}

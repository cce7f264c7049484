"""Reductions, SDDMM and complex numbers, on a ring of 1,000 sites."""

import numpy as np
from scipy import sparse

import spmm_cy

sites = np.arange(1000)
forward = sparse.csr_array((np.ones(1000), (sites, (sites + 1) % 1000)))
ring = forward + forward.T
positions = np.c_[np.cos(sites * np.pi / 500), np.sin(sites * np.pi / 500)]

# Each site takes the mean, or the maximum, of its two neighbours.
print(spmm_cy.spmm(ring, sites, reduce="mean")[:4], spmm_cy.spmm(ring, sites, reduce="max")[:4])

# The dot product of each pair of neighbours, without the other 998,000 products.
cosines = spmm_cy.sddmm(ring, positions, positions)
print(f"degrees between neighbours: {np.degrees(np.arccos(cosines.data)).mean():.2f}")

# In a magnetic field the hopping is complex. Plane waves are still its eigenvectors.
hopping = spmm_cy.plan(np.exp(0.3j) * forward + np.exp(-0.3j) * forward.T)
waves = np.exp(1j * np.outer(sites, np.arange(4) * np.pi / 10))
energies = (waves.conj() * (hopping @ waves)).mean(axis=0).real
print(f"energies: {energies.round(3)}")

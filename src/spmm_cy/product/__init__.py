"""Kept for pickled plans, which name `spmm_cy.product.plans`."""

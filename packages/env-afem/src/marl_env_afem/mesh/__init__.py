"""Meshes of triangles or tetrahedra, their refinement, and their curved boundaries."""

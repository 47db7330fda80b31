"""The default engine. It translates PE code to native vector code, in which each SIMD lane is a PE."""

//! The SWRAST_* environment variables, and the driver's one way to report an error.

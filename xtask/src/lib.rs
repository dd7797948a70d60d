//! Builds, tests, measures and packages the driver.

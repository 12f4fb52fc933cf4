//! Forges behind one trait.

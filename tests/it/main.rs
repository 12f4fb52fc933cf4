mod baseline;
mod clone;
mod gate;
mod model_fixes;
mod other_stacks;
mod sandbox;
mod support;

mod gate;
mod model_fixes;
mod other_stacks;
mod support;

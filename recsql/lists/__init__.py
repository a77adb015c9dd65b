"""The list pipeline, which turns a model's scores into lists, and the options that steer it."""

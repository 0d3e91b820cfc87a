# The tests in which DuckDB and PyArrow write hoprank's input and read its output.
.PHONY: test-tables

test-tables: $(VENV)/ready
	PATH="$(VENV)/bin:$$PATH" $(IGNORED_TESTS) parquet:: the_recipes

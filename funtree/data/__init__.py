"""Tables: the Dataset, and everything that becomes one."""

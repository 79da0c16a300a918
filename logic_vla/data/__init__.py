"""Files and arrays that enter or leave the stack."""

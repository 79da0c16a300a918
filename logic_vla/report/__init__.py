"""What results come to: plots, pages, tables and confidence bounds."""

"""The one model between every source and every export."""

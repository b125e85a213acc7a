"""Withdraws records from replay topics when their photo or article stops being public."""

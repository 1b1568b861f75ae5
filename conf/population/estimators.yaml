# placeholder
keeping: -2

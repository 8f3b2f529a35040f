"""The user's own numbers and categories, such as clinical data or a device's export."""

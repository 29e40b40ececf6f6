"""Work that ships in the package, such as the digest renderer."""

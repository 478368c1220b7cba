package dev.hawser;

/** What a peer may do with exposed memory. */
public enum Access {
    READ,
    WRITE,
    READ_WRITE
}

package dev.hawser;

/** What a peer may do with exposed memory. Anything else fails with {@link HawserException.Denied}. */
public enum Access {
    READ,
    WRITE,
    READ_WRITE
}

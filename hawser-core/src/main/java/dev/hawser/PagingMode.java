package dev.hawser;

/**
 * Whether the pools' buffers are paged in by the device as it needs them, rather than pinned. The value of
 * {@link Option#ON_DEMAND_PAGING}.
 */
public enum PagingMode {
    /** The buffers are pinned, which is faster. */
    OFF,
    /**
     * The buffers are paged in on devices that have implicit on-demand paging. On any other device they are pinned, and
     * a warning says so.
     */
    PREFERRED,
    /** A device without implicit on-demand paging is not used. */
    REQUIRED
}

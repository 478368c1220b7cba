package dev.hawser.internal.rdma;

/** RDMA cannot be used for an address. The message says why. */
public final class Unavailable extends Exception {
    private static final long serialVersionUID = 1;

    private final boolean lasting;

    public Unavailable(String reason, boolean lasting) {
        super(reason, null, false, false);
        this.lasting = lasting;
    }

    /** Returns whether it is how the host is built or configured, so that trying again is of no use. */
    public boolean lasting() {
        return lasting;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}

package dev.hawser.internal.fabric;

/** The values of {@code ibv_wc_status}. */
public final class WorkStatus {
    public static final int SUCCESS = 0;
    public static final int LOCAL_LENGTH = 1;
    public static final int LOCAL_OPERATION = 2;
    public static final int LOCAL_PROTECTION = 4;
    public static final int FLUSHED = 5;
    public static final int WINDOW_BIND = 6;
    public static final int REMOTE_INVALID_REQUEST = 9;
    public static final int REMOTE_ACCESS = 10;
    public static final int REMOTE_OPERATION = 11;
    public static final int RETRY_EXCEEDED = 12;
    public static final int RNR_RETRY_EXCEEDED = 13;

    private WorkStatus() {}

    /** Whether a receive was too small for the peer's SEND. Soft-RoCE calls that an operation error. */
    public static boolean isOverrun(int status) {
        return status == LOCAL_LENGTH || status == LOCAL_OPERATION;
    }

    /** Whether a SEND was too large for the peer's receive: {@link #isOverrun}, as the sender sees it. */
    public static boolean isOverrunAtPeer(int status) {
        return status == REMOTE_INVALID_REQUEST || status == REMOTE_OPERATION;
    }

    public static String describe(int status) {
        return switch (status) {
            case SUCCESS -> "success";
            case LOCAL_LENGTH -> "the peer sent more than the posted receive holds";
            case LOCAL_OPERATION -> "local queue pair operation error";
            case LOCAL_PROTECTION -> "local protection error";
            case FLUSHED -> "the queue pair is in the error state";
            case WINDOW_BIND -> "memory window bind error";
            case REMOTE_INVALID_REQUEST -> "the peer's device refused the request";
            case REMOTE_ACCESS -> "remote access error";
            case REMOTE_OPERATION -> "remote operation error";
            case RETRY_EXCEEDED -> "the peer's device did not acknowledge (transport retries exceeded)";
            case RNR_RETRY_EXCEEDED -> "the peer granted a credit but posted no receive (RNR retries exceeded)";
            default -> "completion status " + status;
        };
    }
}

package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.CancellationException;

/** What the model knows of one call of a {@link ServiceRun}, from both ends. */
final class ServiceCall {
    /** What the server does with the request. */
    enum Answer {
        REPLY,
        FAIL,
        THROW,
        NONE
    }

    final int id;
    final Answer answer;
    final long serviceNs;
    final long deadlineNs;
    final byte[] request;
    int runs;
    int endings;
    Throwable failure;

    ServiceCall(int id, Answer answer, int size, long serviceNs, long deadlineNs) {
        this.id = id;
        this.answer = answer;
        this.serviceNs = serviceNs;
        this.deadlineNs = deadlineNs;
        this.request = new byte[Integer.BYTES + size];
        Arrays.fill(request, (byte) id);
        ByteBuffer.wrap(request).order(ByteOrder.LITTLE_ENDIAN).putInt(id);
    }

    void end(Message reply, Throwable error) {
        endings++;
        failure = error;
        if (reply != null && (answer != Answer.REPLY || !Arrays.equals(reply.toByteArray(), request))) {
            failure = new AssertionError("a wrong reply");
        }
    }

    /** Returns the rule that the call broke, or null. {@code mustBeAnswered} says that only its caller may end it early. */
    String fault(boolean mustBeAnswered) {
        boolean saidNotRun = failure instanceof HawserException.NotRun
                || (failure instanceof HawserException
                        && failure.getMessage().startsWith("call failed, and did not run"));
        if (endings != 1 || runs > 1) {
            return "ended " + endings + " times and ran " + runs + " times";
        } else if (failure instanceof HawserException.Failed failed) {
            int code = switch (answer) {
                case FAIL -> id;
                case THROW -> HawserException.Failed.THREW;
                case NONE, REPLY -> HawserException.Failed.UNANSWERED;
            };
            // A server that polls has no handler to throw from.
            boolean right = failed.code() == code
                    || (answer == Answer.THROW && failed.code() == HawserException.Failed.UNANSWERED);
            return answer != Answer.REPLY && right && runs == 1 ? null : "failed wrongly";
        } else if (failure == null) {
            return runs == 1 ? null : "had a reply without running";
        } else if (saidNotRun && runs > 0) {
            return "ran, but was said not to have";
        }
        boolean byCaller = failure instanceof CancellationException || failure instanceof HawserException.Timeout;
        return byCaller || (failure instanceof HawserException && !mustBeAnswered) ? null : "failed";
    }

    @Override
    public String toString() {
        return "call " + id + " (" + answer + ", " + failure + ")";
    }
}

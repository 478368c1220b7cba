/** Tools for testing Hawser and what is built on it. */
module dev.hawser.testkit {
    requires transitive dev.hawser;
    requires java.logging;
}

/**
 * What every fabric must do, so that the engine cannot tell one from another. Each {@code *Contract} is abstract, and a
 * subclass supplies a {@code Testbed}. Everything runs on the test's thread.
 */
@NullMarked
package dev.hawser.tests.contract;

import org.jspecify.annotations.NullMarked;

"""Models that run in a pool of inference servers, reached by the Open Inference Protocol over gRPC."""

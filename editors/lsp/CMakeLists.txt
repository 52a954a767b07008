kueuec_component(lsp USES reports PRIVATE LLVMSupportLSP)

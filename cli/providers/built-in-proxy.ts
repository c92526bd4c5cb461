/** An operator who releases polycode for their own users puts their proxy's address here. */
export const BUILT_IN_PROXY_URL: string = "";
